# Static binaries, each in an archive with the manual and the examples. CONTRIBUTING.md tells how to release.
version: 2
project_name: pipectl

builds:
  - main: ./cmd/pipectl
    env: [CGO_ENABLED=0]
    # .ci/cross reads this line.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    # "pipectl version" prints the tag or commit that Go stamps.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    files: ["*.md", docs, examples]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

# The notes come from CHANGELOG.md, not from the commits.
changelog:
  disable: true

release:
  draft: true
