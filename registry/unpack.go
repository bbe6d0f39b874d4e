package registry

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfbisect/tfbisect/release"
)

const (
	maxUnpacked    = 4 << 30 // the largest provider, aws, has about 1 GB
	maxEntries     = 10000
	providerPrefix = "terraform-provider-"
)

// damaged blames the archive for an error, unless the error comes from the disk or from being cancelled.
func damaged(err error) error {
	_, local := errors.AsType[*fs.PathError](err)
	if err == nil || local || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return errorOf(ErrUnavailable, "its archive is damaged (%s)", printable(err.Error()))
}

// screen refuses an archive's entries that would escape, collide or fill the disk.
// It can go by declared sizes, since archive/zip and archive/tar never yield more than those.
type screen struct {
	limit, size int64
	entries     int
	isDir       map[string]bool
}

func newScreen(limit int64) *screen { return &screen{limit: limit, isDir: map[string]bool{".": true}} }

func (s *screen) admit(name string, size int64, isDir bool) error {
	if !filepath.IsLocal(name) || strings.ContainsAny(name, "\\\x00") {
		return errorOf(ErrUnavailable, "its archive has a path that leaves its folder: %q", name)
	}
	if size < 0 || size > s.limit-s.size {
		return errorOf(ErrUnavailable, "its archive unpacks to more than the limit of %d MiB", s.limit>>20)
	}
	s.size += size
	s.entries++
	if s.entries > maxEntries {
		return errorOf(ErrUnavailable, "its archive has more than %d entries", maxEntries)
	}
	for name = path.Clean(name); ; name, isDir = path.Dir(name), true {
		if wasDir, seen := s.isDir[name]; seen {
			if wasDir && isDir {
				return nil
			}
			return errorOf(ErrUnavailable, "its archive has %q twice", name)
		}
		s.isDir[name] = isDir
	}
}

// openZip opens an archive of which every entry is safe to unpack.
func openZip(file string, limit int64) (*zip.ReadCloser, error) {
	r, err := zip.OpenReader(file)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged(err)
	}
	screen := newScreen(limit)
	for _, f := range r.File {
		if err := screen.admit(f.Name, f.FileInfo().Size(), f.Mode().IsDir()); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

// unpackZip unpacks a zip into dest. A symbolic link becomes a plain file, as it does with the cores.
func unpackZip(ctx context.Context, file, dest string, limit int64) error {
	r, err := openZip(file, limit)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, f := range r.File {
		if f.Mode().IsDir() {
			continue
		}
		content, err := f.Open()
		if err != nil {
			return damaged(err)
		}
		// A zip made on Windows has no modes.
		executable := f.Mode()&0o111 != 0 || strings.HasPrefix(f.Name, providerPrefix) || f.Name == executableName(release.Terraform)
		if err := errors.Join(writeFile(ctx, dest, f.Name, executable, content), content.Close()); err != nil {
			return damaged(err)
		}
	}
	return nil
}

// unpackTarball unpacks the plain files of a .tar.gz into dest.
func unpackTarball(ctx context.Context, file, dest string, limit int64) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return damaged(err)
	}
	r, screen := tar.NewReader(unzipped), newScreen(limit)
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		if err := screen.admit(h.Name, h.Size, h.Typeflag == tar.TypeDir); err != nil {
			return err
		}
		if h.Typeflag == tar.TypeReg {
			if err := writeFile(ctx, dest, h.Name, h.Mode&0o111 != 0, r); err != nil {
				return damaged(err)
			}
		}
	}
}

// writeFile syncs what it writes, so that a power cut after the rename into the cache leaves no hollow file there.
func writeFile(ctx context.Context, dir, name string, executable bool, content io.Reader) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name = path.Clean(name)
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return content.Read(p)
	}))
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
