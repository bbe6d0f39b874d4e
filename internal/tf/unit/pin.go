package unit

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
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
				all = append(all, pin)
				if bytes.Contains(match[0], []byte(hint)) {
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
	if match := regexp.MustCompile(`(?m)^[ \t]*` + strings.Join(words, `[ \t]+`) + `(` + versionText + `)`).FindSubmatchIndex(src); match != nil {
		return match[2:4]
	}
	// The rest of a source's address may have changed with its version.
	if all := sourceVersion.FindAllSubmatchIndex(src, -1); len(all) == 1 && sourceVersion.MatchString(p.Before+"0") {
		return all[0][2:4]
	}
	return nil
}

var sourceVersion = regexp.MustCompile(`[?&](?:ref|version)=(` + versionText + `)`)

// In is the version in a text of the pin's file. It is empty if that has no such line.
func (p Pin) In(src []byte) release.Version {
	if span := p.Span(src); span != nil {
		return release.Version(src[span[0]:span[1]])
	}
	return ""
}

// versionLike matches what may be a version, wherever it stands. The last group is the fourth part of an IP address.
var versionLike = regexp.MustCompile(`[?&]ref=` + versionText + `|version"?\s*=.*|\d+\.\d+(?:\.\d+)?(\.\d+)?`)

// OtherVersions lists what may be versions in a Terragrunt file, apart from the one at the pin.
func (p Pin) OtherVersions(path string, src []byte) (all []string) {
	if span := p.Span(src); span != nil && path == p.File {
		src = slices.Concat(src[:span[0]], src[span[1]:])
	}
	for _, match := range versionLike.FindAllSubmatch(src, -1) {
		if match[1] == nil {
			all = append(all, strings.Join(strings.Fields(string(match[0])), ""))
		}
	}
	return all
}
