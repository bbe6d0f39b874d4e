package render

import (
	"path/filepath"
	"regexp"
	"strings"
)

// A bug form is made public, and the folders of this machine are nobody's business.

// portable is a command as it would be run on another machine.
func portable(command []string, module string) (words []string) {
	for _, word := range command {
		if word == module && filepath.IsAbs(word) {
			word = "."
		}
		words = append(words, withoutFolders(word))
	}
	return words
}

func withoutFolders(word string) string {
	if filepath.IsAbs(word) {
		return filepath.Base(word)
	}
	return word
}

// fromModule writes each absolute path in some Markdown from the module's folder, if it leads through that or a folder above it.
// Other texts that start with a slash stay, since they may be a parameter's name or a path on a server.
func fromModule(text, module string) string {
	given, err := filepath.Abs(module)
	if err != nil {
		return text
	}
	real, _ := filepath.EvalSymlinks(given)
	for _, dir := range []string{real, given} {
		// A folder at the top, such as /app, tells nothing, and is as likely to be the start of something else.
		for way := "."; strings.Count(filepath.ToSlash(dir), "/") > 1; dir, way = filepath.Dir(dir), filepath.Join(way, "..") {
			if plainFolder.MatchString(dir) {
				text = replaceFolder(text, dir, filepath.ToSlash(way))
			}
		}
	}
	return text
}

// plainFolder matches a path that can be taken out of Markdown without taking any of its syntax along.
var plainFolder = regexp.MustCompile(`^[\pL\pN _.,:@+/\\-]+$`)

func replaceFolder(text, dir, with string) string {
	spelt := regexp.QuoteMeta(dir) + "|" + regexp.QuoteMeta(filepath.ToSlash(dir))
	alone := regexp.MustCompile(`(^|[^\w./-]|file://|\\n)(?:` + spelt + `)(\.?(?:[^\w.-]|$))`)
	// Two paths may share the one character between them, which a single pass gives only to the first.
	for range 2 {
		text = alone.ReplaceAllString(text, "${1}"+with+"${2}")
	}
	return text
}
