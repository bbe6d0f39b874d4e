package testregistry

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"io"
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

// Tarball is like [Zip] for a .tar.gz.
func Tarball(t testing.TB, files ...File) string {
	t.Helper()
	f := create(t, "archive.tar.gz")
	zipped, err := gzip.NewWriterLevel(f, gzip.NoCompression)
	check(t, err)
	w := tar.NewWriter(zipped)
	for _, file := range files {
		content, err := io.ReadAll(file.Content) // tar needs the size first
		check(t, err)
		check(t, w.WriteHeader(&tar.Header{Name: file.Name, Size: int64(len(content)), Mode: 0o755}))
		_, err = w.Write(content)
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
