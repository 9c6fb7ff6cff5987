package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (p *plugin) checkChecksumFields() error {
	digest, err := hex.DecodeString(p.SHA256)
	switch {
	case p.Node.Has("sha256") && (err != nil || len(digest) != sha256.Size):
		return p.Node.Get("sha256").Errorf("sha256 is 64 hexadecimal digits, as sha256sum prints them")
	case p.SHA256 == "" && p.SHA256Of != "":
		return p.Node.Get("sha256_of").Errorf("sha256_of needs a sha256")
	}
	return nil
}

// path resolves a path that is relative to the pipeline's file.
func (p *plugin) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.dir, name)
}

// findProgram returns the absolute path of the program, if the checksum holds.
func (p *plugin) findProgram() (string, error) {
	name := p.Command[0]
	beside, err := filepath.Abs(p.path(name))
	if err != nil {
		return "", err
	}
	program, err := exec.LookPath(beside)
	onPath := err != nil && filepath.Base(name) == name
	if onPath {
		if program, err = exec.LookPath(name); err != nil {
			return "", p.missing(fmt.Errorf("there is no program %s, beside the pipeline's file or on the PATH", name))
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		return "", p.missing(fmt.Errorf("the program %s does not exist", beside))
	}
	if err != nil || p.SHA256 == "" {
		return program, err
	}

	// go-plugin's own check would pin a script's interpreter, and not the script.
	pinned, args := program, p.Command[1:]
	if p.SHA256Of != "" {
		pinned = p.path(p.SHA256Of)
	} else if script := slices.IndexFunc(args, p.isFile); onPath && script >= 0 {
		pinned = p.path(args[script])
	}
	return program, checkChecksum(pinned, p.SHA256)
}

// missing replaces err for a command that was written as for a shell, whose arguments may be secret.
func (p *plugin) missing(err error) error {
	if first, _, spaced := strings.Cut(p.Command[0], " "); spaced && len(p.Command) == 1 {
		return fmt.Errorf("there is no program whose name is the whole command; to give arguments, write a list: [%s, …]", first)
	}
	return err
}

func (p *plugin) isFile(name string) bool {
	info, err := os.Stat(p.path(name))
	return err == nil && info.Mode().IsRegular()
}

func checkChecksum(path, expected string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("sha256: %w", err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return fmt.Errorf("sha256: %w", err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, expected) {
		return fmt.Errorf("sha256 does not match: %s has %s (sha256_of names another file to check)", path, got)
	}
	return nil
}
