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
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the libraries that Blender links to
        run: sudo python3 -c 'from tools.debian_root import *; apt_install(*DESKTOP_LIBRARIES)'
      - run: .ci/run

  build:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        platform: [windows-x64, macos-arm64, linux-x64, linux-arm64]
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python build_addon.py --platform ${{ matrix.platform }} --python ${{ matrix.python }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}-${{ matrix.python }}
          path: dist/*.zip
          compression-level: 0
          if-no-files-found: error

  bake:
    needs: build
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # Linux arm64 has no official Blender. Debian's has Python 3.13, so the 3.11 zip is only built.
        include:
          - { runner: windows-2022, platform: windows-x64, python: "3.11", blender: 4.2.0 }
          - { runner: windows-2022, platform: windows-x64, python: "3.13", blender: 5.1.0 }
          - { runner: macos-14, platform: macos-arm64, python: "3.11", blender: 4.2.0 }
          - { runner: macos-14, platform: macos-arm64, python: "3.13", blender: 5.1.0 }
          - { runner: ubuntu-24.04, platform: linux-x64, python: "3.11", blender: 4.2.0 }
          - { runner: ubuntu-24.04, platform: linux-x64, python: "3.13", blender: 5.1.0 }
          - { runner: ubuntu-24.04-arm, platform: linux-arm64, python: "3.13", blender: debian }
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      VERSION: ${{ matrix.blender }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}-${{ matrix.python }}
          path: dist
      - name: Get the official Blender
        if: matrix.blender != 'debian'
        run: |
          name="blender-$VERSION-$PLATFORM"
          fetch() { curl --fail --location --retry 3 --remote-name "https://download.blender.org/release/Blender${VERSION%.*}/$1"; }
          case "$PLATFORM" in
            windows-x64)
              fetch "$name.zip"
              7z x "$name.zip" > /dev/null
              blender="$GITHUB_WORKSPACE/$name/blender.exe" ;;
            macos-arm64)
              fetch "$name.dmg"
              hdiutil attach -nobrowse -mountpoint "$name" "$name.dmg"
              blender="$PWD/$name/Blender.app/Contents/MacOS/Blender" ;;
            linux-x64)
              sudo python3 -c 'from tools.debian_root import *; apt_install(*DESKTOP_LIBRARIES)'
              fetch "$name.tar.xz"
              tar -xf "$name.tar.xz"
              blender="$PWD/$name/blender" ;;
          esac
          echo "BLENDER=$blender" >> "$GITHUB_ENV"
      - name: Validate and install the zip, then bake and export
        run: |
          python=(python)
          if [ "$VERSION" = debian ]; then python=(sudo "$(command -v python)"); fi
          "${python[@]}" -m tools.blender --zip dist/*.zip test tests/blender/test_{install,mannequin,export}.py

  release:
    if: github.ref_type == 'tag'
    needs: [check, bake]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Attach the zips to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          (cd dist && sha256sum -- *.zip > SHA256SUMS)
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
