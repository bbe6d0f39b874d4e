package tree

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Pack writes a copy as a compressed archive, for another machine.
func Pack(dir string, w io.Writer) error {
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), zipped.Close())
}

// Unpack restores in dest what [Pack] wrote.
func Unpack(r io.Reader, dest string) error {
	root, err := create(dest)
	if err != nil {
		return err
	}
	defer root.Close()
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	archive := tar.NewReader(zipped)
	// A link that lay behind another link could climb farther than its name says.
	folders := map[string]bool{".": true}
	for files, size := 0, int64(0); ; files++ {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		size += h.Size
		if size > MaxBytes || files > MaxFiles {
			return ErrTooLarge
		}
		name, target := filepath.FromSlash(h.Name), filepath.FromSlash(h.Linkname)
		switch {
		case h.Typeflag == tar.TypeDir:
			name = filepath.Clean(name)
			err = root.Mkdir(name, h.FileInfo().Mode().Perm()|0o700)
			if isFolder(root.Lstat(name)) {
				err, folders[name] = nil, folders[filepath.Dir(name)]
			}
		case h.Typeflag == tar.TypeReg:
			err = errors.Join(writeNew(root, name, h.FileInfo().Mode(), archive), root.Chtimes(name, h.ModTime, h.ModTime))
		case h.Typeflag == tar.TypeSymlink && folders[filepath.Dir(name)] && staysInside(name, target):
			err = root.Symlink(target, name)
		default:
			err = fmt.Errorf("%s is no file, folder or link inside the archive", h.Name)
		}
		if err != nil {
			return err
		}
	}
}
