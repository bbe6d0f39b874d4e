package testregistry

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// File is an entry of an archive. Its name is taken as it is, however unsafe.
type File struct {
	Name    string
	Content io.Reader
}

// Text is a file with that content.
func Text(name, content string) File { return File{name, strings.NewReader(content)} }

// Zip writes a zip of executable files, and gives its path. It does not compress, which keeps real binaries quick to serve.
func Zip(t testing.TB, files ...File) string {
	t.Helper()
	f := create(t, "archive.zip")
	w := zip.NewWriter(f)
	for _, file := range files {
		header := &zip.FileHeader{Name: file.Name, Method: zip.Store}
		header.SetMode(0o755)
		entry, err := w.CreateHeader(header)
		check(t, err)
		_, err = io.Copy(entry, file.Content)
		check(t, err)
	}
	check(t, w.Close())
	check(t, f.Close())
	return f.Name()
}

// Tarball is like [Zip] for a .tar.gz. Each content must be an [io.Seeker], since tar needs the size first.
func Tarball(t testing.TB, files ...File) string {
	t.Helper()
	f := create(t, "archive.tar.gz")
	zipped, err := gzip.NewWriterLevel(f, gzip.NoCompression)
	check(t, err)
	w := tar.NewWriter(zipped)
	for _, file := range files {
		seeker, ok := file.Content.(io.Seeker)
		if !ok {
			t.Fatalf("test registry: cannot tell the size of %s", file.Name)
		}
		size, err := seeker.Seek(0, io.SeekEnd)
		check(t, err)
		_, err = seeker.Seek(0, io.SeekStart)
		check(t, err)
		check(t, w.WriteHeader(&tar.Header{Name: file.Name, Size: size, Mode: 0o755}))
		_, err = io.Copy(w, file.Content)
		check(t, err)
	}
	check(t, w.Close())
	check(t, zipped.Close())
	check(t, f.Close())
	return f.Name()
}

func create(t testing.TB, name string) *os.File {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), name))
	check(t, err)
	return f
}

// open keeps the file open until the test ends.
func open(t testing.TB, name, path string) File {
	t.Helper()
	f, err := os.Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, f.Close()) })
	return File{name, f}
}

func filesIn(t testing.TB, dir string) []File {
	t.Helper()
	var files []File
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, open(t, name, filepath.Join(dir, name)))
		}
		return err
	}))
	return files
}
