# Builds the wheel once, tries it on each Python and on the oldest glibc, and drafts a release for a tag.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make wheel
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: ls dist/frit-"${GITHUB_REF_NAME#v}"-*.whl
      - uses: actions/upload-artifact@v4
        with: {name: wheel, path: dist/frit-*.whl}

  test:
    needs: build
    runs-on: ubuntu-24.04
    container: almalinux:8 # glibc 2.28
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
    steps:
      - run: dnf install -y diffutils make tar
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with: {name: wheel, path: dist}
      - run: make test-wheel WHEEL_PYTHONS=${{ matrix.python }}

  container:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: wheel, path: dist}
      - run: docker build -f examples/fleet/Containerfile -t frit dist
      - name: Start the service
        run: |
          mkdir -m 777 secrets
          docker run -v "$PWD/secrets:/etc/frit" --entrypoint sh frit \
            -c 'frit keygen /etc/frit/fleet && umask 077 && python -c "import secrets; print(secrets.token_hex())" > /etc/frit/token'
          docker run --detach -p 127.0.0.1:7420:7420 -v "$PWD/secrets:/etc/frit:ro" frit
          curl --fail --retry 10 --retry-all-errors http://127.0.0.1:7420/readyz

  draft:
    needs: [test, container]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: wheel, path: dist}
      - run: gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md dist/frit-*.whl
        env:
          GH_TOKEN: ${{ github.token }}
