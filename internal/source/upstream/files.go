package upstream

import (
	"path"
	"regexp"
	"strings"
)

// filesOf lists the Go files that are named after a resource type. Providers name them in several ways, which are
// tried from the most telling to the least.
func filesOf(files []string, resourceType string, isData bool) (best []string) {
	provider, name, _ := strings.Cut(resourceType, "_")
	wanted, bestRank := strings.Split(name, "_"), 0
	for _, file := range files {
		stem, isGo := strings.CutSuffix(path.Base(file), ".go")
		if !isGo || name == "" || strings.HasSuffix(stem, "_test") || strings.HasPrefix(file, "vendor/") || dataFile.MatchString(stem) != isData {
			continue
		}
		words := strings.Split(strings.TrimPrefix(kindOfFile.ReplaceAllString(stem, ""), provider+"_"), "_")
		// Cloudflare has a folder for each type, with the same few files in it.
		if partOfType.MatchString(stem) {
			words = nil
		}
		switch rank := likeness(wanted, strings.ReplaceAll(path.Base(path.Dir(file)), "_", ""), words); {
		case rank > bestRank:
			best, bestRank = []string{file}, rank
		case rank == bestRank && rank > 0:
			best = append(best, file)
		}
	}
	// Many services have an instance.go.
	if bestRank == 1 && len(best) > 1 {
		return nil
	}
	return best
}

var (
	dataFile   = regexp.MustCompile(`^data_?source(_|$)|_data_?source$`)
	partOfType = regexp.MustCompile(`^(resource|data_source|(data_source_)?(model|schema))$`)
	kindOfFile = regexp.MustCompile(`^(resource|data_?source)_|_(resource|data_?source)$`)
)

// likeness ranks how well a folder and the words of a file's name spell a type's. It is 0 if they do not.
func likeness(wanted []string, folder string, words []string) int {
	joined := func(words []string) string { return strings.Join(words, "") }
	switch joined(wanted) {
	case folder + joined(words):
		return 4
	case joined(words):
		return 3
	case joined(words[min(1, len(words)):]):
		return 2
	}
	if len(wanted) > 1 && joined(wanted[1:]) == joined(words) {
		return 1
	}
	return 0
}
