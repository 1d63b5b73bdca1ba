# UNTESTED: no test applies this to a cluster.
#   kubectl create secret generic frit --from-file=fleet.secret --from-file=token
apiVersion: apps/v1
kind: Deployment
metadata:
  name: frit
spec:
  replicas: 2
  selector:
    matchLabels: {app: frit}
  template:
    metadata:
      labels: {app: frit}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 7420}
      containers:
        - name: frit
          image: frit # From Containerfile, with the wheel that the clients have.
          command:
            - frit
            - serve
            - --listen=0.0.0.0:7420
            - --workers=4
            - --signing_key=/etc/frit/fleet.secret
            - --token_file=/etc/frit/token
            - --cache_dir=/cache/frit # Not the volume itself, which any user can write to.
          ports:
            - {name: http, containerPort: 7420}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          lifecycle:
            preStop: # An idle replica exits at once, before the Service has dropped it.
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "4", memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: secrets, mountPath: /etc/frit, readOnly: true}
            - {name: cache, mountPath: /cache}
      volumes:
        - name: secrets
          secret: {secretName: frit}
        - name: cache
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: frit
spec:
  selector: {app: frit}
  ports:
    - {port: 7420, targetPort: http}
