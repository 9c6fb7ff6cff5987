package file

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the largest window that the zstd program decompresses by default.
const maxZstdWindow = 128 << 20

// A decompressor returns a reader that starts no goroutine, and so needs no closing.
type decompressor func(compressed io.Reader) (io.Reader, error)

// decompressors is keyed by extension.
var decompressors = map[string]decompressor{
	".gz": newGzipReader, ".gzip": newGzipReader,
	".zst": newZstdReader, ".zstd": newZstdReader,
	".bz2": func(compressed io.Reader) (io.Reader, error) { return bzip2.NewReader(compressed), nil },
}

// findDecompressor returns nil unless the extension of path names a compression that can be read.
func findDecompressor(path string) decompressor { return decompressors[lowerExtension(path)] }

func newZstdReader(compressed io.Reader) (io.Reader, error) {
	return zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
}

// A gzipReader reads concatenated gzip members, and skips the zeros with which
// tapes and block devices pad them.
type gzipReader struct {
	compressed *bufio.Reader
	member     *gzip.Reader
}

func newGzipReader(compressed io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(compressed)
	member, err := gzip.NewReader(buffered)
	if errors.Is(err, io.EOF) {
		return buffered, nil // the file is empty
	}
	if err != nil {
		return nil, err
	}
	member.Multistream(false)
	return &gzipReader{buffered, member}, nil
}

func (r *gzipReader) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if r.member == nil {
			return 0, io.EOF
		}
		if n, err = r.member.Read(p); errors.Is(err, io.EOF) {
			err = r.openNextMember()
		}
	}
	return n, err
}

func (r *gzipReader) openNextMember() error {
	for {
		switch c, err := r.compressed.ReadByte(); {
		case errors.Is(err, io.EOF):
			r.member = nil
			return nil
		case err != nil:
			return err
		case c != 0:
			_ = r.compressed.UnreadByte() // cannot fail after ReadByte
			err = r.member.Reset(r.compressed)
			r.member.Multistream(false)
			return err
		}
	}
}
