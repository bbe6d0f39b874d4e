package redact

import (
	"bytes"
	"compress/gzip"
	"hash/maphash"
	"io"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A message may quote a script whole or in part, wrapped, escaped or cut short. So a quote is told by its words alone.

const (
	// quoteWords is how many words in a row make a quote.
	quoteWords = 4
	// maxGap is how far apart two quotes may be and still be one, with an interpolated value between them.
	maxGap = 80
	// maxUnpacked bounds what is read of a compressed script.
	maxUnpacked = 1 << 20
)

var (
	escape    = regexp.MustCompile(`^(?:\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-F]{2})`)
	separator = regexp.MustCompile(`[\s+]|\\[nrt]|%20|%0A`)
	wordStart = regexp.MustCompile(`[^\s"'\\(\[]*$`)
	// wordRest is the rest of a quote's last word, and one more if the quote is cut short in that.
	wordRest   = regexp.MustCompile(`^(?:\S*\s\S+?(?:\.\.\.|…)|[^\s"'\\]*[^\s"'\\:,.)\]])`)
	phraseSeed = maphash.MakeSeed()
)

// Scripts lists the scripts and contents of files in a value: itself, or what it holds as JSON, base64 or gzip.
func (p Place) Scripts(text string) (scripts []string) {
	// Every value of every state comes by here, and most are one word.
	if len(text) < minAnywhere || !strings.ContainsAny(text, space+`\"`) && !inBase64(text) && !mayRun(p.Path) && !p.InCommand {
		return nil
	}
	p.rewrite(text, func(at Place, text string) string {
		content := text
		if inBase64(text) {
			content = unpack(fromBase64(text))
		}
		isArgument := at.isRun() && Unusual(text) && !strings.ContainsAny(text, space+"/")
		if isArgument {
			scripts = append(scripts, text)
		}
		if at.isScript(content) {
			scripts = append(scripts, content)
		}
		return text
	})
	return scripts
}

// Withholds reports whether a text is a script or a command's argument, and so is not to be handed on in a file.
func (p Place) Withholds(text string) bool {
	return p.isRun() && !p.isPlain(text) || len(p.Scripts(text)) > 0
}

// unpack returns the text that decoded bytes hold, if any.
func unpack(decoded []byte) string {
	if packed, err := gzip.NewReader(bytes.NewReader(decoded)); err == nil {
		decoded, _ = io.ReadAll(io.LimitReader(packed, maxUnpacked))
	}
	if !utf8.Valid(decoded) {
		return ""
	}
	return string(decoded)
}

// AddScripts records scripts, so that [Redactor.Text] masks what a text quotes of them.
func (r *Redactor) AddScripts(scripts ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.phrases == nil {
		r.phrases, r.firstWords, r.arguments = map[uint64]bool{}, map[uint64]bool{}, &Redactor{}
	}
	for _, script := range scripts {
		whole := maphash.String(phraseSeed, script)
		if r.phrases[whole] {
			continue
		}
		r.phrases[whole] = true
		if !strings.ContainsAny(script, space) {
			r.arguments.Add(script)
			continue
		}
		words := wordsOf(script)
		for i := 0; i+quoteWords <= len(words); i++ {
			r.addPhrase(script, words[i:i+quoteWords])
		}
		for line := range strings.Lines(script) {
			short := wordsOf(line)
			if len(short) > 1 && len(short) < quoteWords && (len(short) == len(words) || Unusual(line)) {
				r.addPhrase(line, short)
			}
		}
	}
}

// addPhrase records its first word too, by which most places in a text are ruled out at once.
func (r *Redactor) addPhrase(text string, words []span) {
	r.phrases[phraseOf(text, words)], r.firstWords[phraseOf(text, words[:1])] = true, true
}

// wordsOf finds the runs of letters and numbers. Those of an escape are no part of a word.
func wordsOf(text string) (words []span) {
	escapeEnd := 0
	for i, r := range text {
		last := len(words) - 1
		switch {
		case r == '\\' || r == '%':
			escapeEnd = i + len(escape.FindString(text[i:]))
		case i < escapeEnd || !unicode.IsLetter(r) && !unicode.IsNumber(r):
		case last >= 0 && words[last].end == i:
			words[last].end += utf8.RuneLen(r)
		default:
			words = append(words, span{i, i + utf8.RuneLen(r)})
		}
	}
	return words
}

func phraseOf(text string, words []span) (sum uint64) {
	for _, w := range words {
		sum = bits.RotateLeft64(sum, 1) ^ maphash.String(phraseSeed, w.of(text))
	}
	return sum
}

// quotedScripts finds what a text quotes of the known scripts.
func (r *Redactor) quotedScripts(text string) (quotes []span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.phrases) == 0 {
		return nil
	}
	var found []span
	words := wordsOf(text)
	for i := range words {
		if !r.firstWords[phraseOf(text, words[i:i+1])] {
			continue
		}
		for end := i + 2; end <= min(i+quoteWords, len(words)); end++ {
			if r.phrases[phraseOf(text, words[i:end])] {
				found = append(found, span{words[i].start, words[end-1].end})
			}
		}
	}
	// An address or a path has several words too, and is no quote of a script that merely uses it.
	found = slices.DeleteFunc(joined(found), func(s span) bool { return !separator.MatchString(s.of(text)) })
	for _, s := range found {
		s.start -= len(wordStart.FindString(text[max(0, s.start-maxGap):s.start]))
		s.end += len(wordRest.FindString(text[s.end:min(len(text), s.end+maxWord)]))
		if last := len(quotes) - 1; last >= 0 && s.start-quotes[last].end <= maxGap {
			quotes[last].end = s.end
		} else {
			quotes = append(quotes, s)
		}
	}
	return append(quotes, r.arguments.spans(text)...)
}
