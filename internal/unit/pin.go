package unit

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/tfbisect/tfbisect/internal/textfile"
	"github.com/tfbisect/tfbisect/release"
)

// Pin is the place in a Terragrunt file at which the version of the unit's source is written. A source may be put
// together from locals and includes, so the place is known by the text that stands before it on its line.
type Pin struct {
	File   string `json:"file"`
	Before string `json:"before"`
}

const versionText = `[\w./+-]+`

// FindPin looks for a version in each group of files in turn. It gives up if a group has it in several places, of
// which not just one also has the hint.
func FindPin(v release.Version, hint string, groups ...[]string) Pin {
	written := regexp.MustCompile(`(?m)^([^#\n]*?["=])` + regexp.QuoteMeta(string(v)) + `["&].*`)
	for _, files := range groups {
		var all, hinted []Pin
		for _, file := range files {
			src, _ := textfile.Read(file, textfile.MaxConfig)
			for _, match := range written.FindAllSubmatch(src, -1) {
				pin := Pin{File: file, Before: strings.TrimSpace(string(match[1]))}
				if all = append(all, pin); bytes.Contains(match[0], []byte(hint)) {
					hinted = append(hinted, pin)
				}
			}
		}
		switch {
		case len(all) == 1:
			return all[0]
		case len(hinted) == 1:
			return hinted[0]
		case len(all) > 0:
			return Pin{}
		}
	}
	return Pin{}
}

// Span is where a text of the pin's file has the version. It is nil if that has no such line.
func (p Pin) Span(src []byte) []int {
	if p.Before == "" {
		return nil
	}
	words := strings.Fields(regexp.QuoteMeta(p.Before))
	match := regexp.MustCompile(`(?m)^[ \t]*` + strings.Join(words, `[ \t]+`) + `(` + versionText + `)`).FindSubmatchIndex(src)
	if match == nil {
		return nil
	}
	return match[2:4]
}

// In is the version in a text of the pin's file. It is empty if that has no such line.
func (p Pin) In(src []byte) release.Version {
	if span := p.Span(src); span != nil {
		return release.Version(src[span[0]:span[1]])
	}
	return ""
}
