// Softmax, and the losses built on it.

#include "codegen/composites/activations.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

Value LowerSoftmax(OpContext& op) {
  return Convert(Exponentials(op.InputOfMinRank(0, 1)).Probabilities(), op.output_type());
}

Value LowerLogSoftmax(OpContext& op) {
  const Exponentials softmax(op.InputOfMinRank(0, 1));
  return Convert(softmax.shifted - Log(softmax.total), op.output_type());
}

Values LossAndGradient(const OpContext& op, const Exponentials& softmax, Value loss_terms,
                       Value labels) {
  return {Convert(ReduceSum(loss_terms, softmax.classes), op.output_type()),
          Convert(softmax.Probabilities() - labels, op.output_type())};
}

Values LowerCrossEntropy(OpContext& op) {
  const Shape shape = CommonShape(op.input(0).shape(), op.input(1).shape());
  Require(shape.size() == 2, "logits and labels must broadcast to a matrix, got shape ", shape);
  const Exponentials softmax(BroadcastTo(op.input(0), shape));
  const Value labels = Widen(op.input(1));
  return LossAndGradient(op, softmax, labels * softmax.Surprisals(), labels);
}

Values LowerSparseCrossEntropy(OpContext& op) {
  const Value logits = op.input(0, 2);
  const Value labels = op.input(1, 1);
  Require(labels.size() == logits.dim(0), "there are ", labels.size(),
          " labels for logits of the shape ", logits.shape());
  Require(logits.dim(1) > 0, "there must be a class, got logits of the shape ", logits.shape());
  CheckInRange(labels, logits.dim(1), "labels");
  const Value classes = Coordinates(op.function(), logits.shape(), 1);
  const Value is_label =
      Eq(classes, AlongAxis(Convert(labels, classes.dtype()), logits.shape(), 0));
  const Exponentials softmax(logits);
  return LossAndGradient(op, softmax, Select(is_label, softmax.Surprisals(), 0),
                         Convert(is_label, softmax.total.dtype()));
}

}  // namespace

void AddLossOps(OpTable& table) {
  table.Add("Softmax(logits: T) -> (softmax: T) {T: floating}", LowerSoftmax);
  table.Add("LogSoftmax(logits: T) -> (logsoftmax: T) {T: floating}", LowerLogSoftmax);
  table.Add(
      "SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T) "
      "{T: floating}",
      LowerCrossEntropy);
  table.Add(
      "SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> (loss: T, backprop: T) "
      "{T: floating, Tlabels: index = i64}",
      LowerSparseCrossEntropy);
}

}  // namespace frit::ops
