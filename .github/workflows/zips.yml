name: Zips

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install the libraries that Blender links to
        run: sudo "$(command -v python)" -c 'from tools.debian_root import *; apt_install(*DESKTOP_LIBRARIES)'
      - run: .ci/run

  # Each row builds a zip and bakes with it. One row for each zip then keeps it, so a failure withholds only that zip.
  zip:
    name: ${{ matrix.python && format('torch, Python {0}', matrix.python) || 'portable' }}, ${{ matrix.system }}, ${{ matrix.blender || 'not baked' }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The portable zip, which is for every Python.
          - { runner: ubuntu-24.04, system: linux-x64, blender: 4.2.0, keep: true }
          - { runner: ubuntu-24.04, system: linux-x64, blender: 5.3.0 }
          - { runner: windows-2025, system: windows-x64, blender: 5.3.0 }
          - { runner: windows-11-arm, system: windows-arm64, blender: 5.3.0 }
          - { runner: macos-26, system: macos-arm64, blender: 5.3.0 }
          - { runner: macos-15-intel, system: macos-x64, blender: 4.5.0 }
          # The torch zips. Blender 4.3.0 is the strictest about wheels.
          - { runner: windows-2025, system: windows-x64, python: "3.11", blender: 4.2.0, keep: true }
          - { runner: windows-2025, system: windows-x64, python: "3.11", blender: 4.3.0 }
          - { runner: windows-2025, system: windows-x64, python: "3.13", blender: 5.3.0, keep: true }
          - { runner: macos-26, system: macos-arm64, python: "3.11", blender: 4.2.0, keep: true }
          - { runner: macos-26, system: macos-arm64, python: "3.13", blender: 5.3.0, keep: true }
          - { runner: ubuntu-24.04, system: linux-x64, python: "3.11", blender: 4.3.0, keep: true }
          - { runner: ubuntu-24.04, system: linux-x64, python: "3.13", blender: 5.3.0, keep: true }
          # Linux arm64 has no official Blender, and Debian's has Python 3.13.
          - { runner: ubuntu-24.04-arm, system: linux-arm64, python: "3.11", keep: true }
          - { runner: ubuntu-24.04-arm, system: linux-arm64, python: "3.13", blender: debian, keep: true }
    defaults:
      run:
        shell: bash
    env:
      SYSTEM: ${{ matrix.system }}
      VERSION: ${{ matrix.blender }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python build_addon.py --platform=${{ matrix.python && matrix.system || 'any' }} --python=${{ matrix.python }}
      - name: Get the official Blender
        if: matrix.blender && matrix.blender != 'debian'
        run: |
          name="blender-$VERSION-$SYSTEM"
          fetch() { curl --fail --location --retry 3 --remote-name "https://download.blender.org/release/Blender${VERSION%.*}/$1"; }
          case "$SYSTEM" in
            windows-*)
              fetch "$name.zip"
              7z x "$name.zip" > /dev/null
              blender="$GITHUB_WORKSPACE/$name/blender.exe" ;;
            macos-*)
              fetch "$name.dmg"
              hdiutil attach -nobrowse -mountpoint "$name" "$name.dmg"
              blender="$PWD/$name/Blender.app/Contents/MacOS/Blender" ;;
            linux-*)
              sudo "$(command -v python)" -c 'from tools.debian_root import *; apt_install(*DESKTOP_LIBRARIES)'
              fetch "$name.tar.xz"
              tar -xf "$name.tar.xz"
              blender="$PWD/$name/blender" ;;
          esac
          echo "BLENDER=$blender" >> "$GITHUB_ENV"
      - name: Validate and install the zip, then bake and export
        if: matrix.blender
        run: |
          python=(python)
          if [ "$VERSION" = debian ]; then python=(sudo "$(command -v python)"); fi
          "${python[@]}" -m tools.blender --zip dist/*.zip test tests/blender/test_{install,mannequin,export}.py
      - uses: actions/upload-artifact@v6
        if: matrix.keep
        with:
          name: ${{ matrix.python && format('{0}-{1}', matrix.system, matrix.python) || 'portable' }}
          path: dist/*.zip
          compression-level: 0
          if-no-files-found: error

  release:
    if: ${{ !cancelled() && github.ref_type == 'tag' && needs.check.result == 'success' }}
    needs: [check, zip]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Attach the zips that passed to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          (cd dist && sha256sum -- *.zip > SHA256SUMS)
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
