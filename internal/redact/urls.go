package redact

import (
	"regexp"
	"strings"
)

var (
	afterScheme = regexp.MustCompile(`(\w*)://([^\s"'<>]+)`)
	port        = regexp.MustCompile(`^\d{1,5}[/?#]`)

	// The first group of each of these is a secret.
	byPlace = []*regexp.Regexp{
		regexp.MustCompile(`(?i)[?&](?:[\w-]*token|[\w-]*signature|sig|[\w-]*credential|[\w-]*secret|password|sshkey|api_?key)=([^&\s"\\]+)`),
		regexp.MustCompile(`(?i)[?&](?:key|code)=([\w%+=-]{20,})`),
		regexp.MustCompile(`(?i)\b(?:bearer\s+|authorization:\s*(?:basic|token)\s+)([\w.~+/=-]{20,}|[\w.~+/-]*[\d=][\w.~+/=-]{7,}|[\w.~+/-]{7,}[\d=][\w.~+/=-]*)`),
		// Connection strings without a scheme: those of Go's MySQL driver, of many proxies, and Oracle's.
		regexp.MustCompile(`(?:^|[\s"'=])[\w.-]+:([^\s"'/:][^\s"']*)@(?:tcp\(|unix\(|[\w.-]+:\d+)`),
		regexp.MustCompile(`:(?:thin|oci):\w+/([^\s"']+)@`),
	}
)

// inAddresses finds the credentials in URLs, connection strings and headers.
func inAddresses(text string) (found []span) {
	if lower := strings.ToLower(text); strings.ContainsAny(text, "?&@") || strings.Contains(lower, "bearer") || strings.Contains(lower, "authorization") {
		for _, pattern := range byPlace {
			for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
				found = append(found, span{match[2], match[3]})
			}
		}
	}
	if !strings.Contains(text, "@") {
		return found
	}
	for _, match := range afterScheme.FindAllStringSubmatchIndex(text, -1) {
		for _, s := range userInfo(text[match[2]:match[3]], text[match[4]:match[5]]) {
			found = append(found, span{match[4] + s.start, match[4] + s.end})
		}
	}
	return found
}

// userInfo finds the credentials at the start of what follows a URL's scheme. People leave @ and / in passwords
// unescaped, so a parser of URLs would find the wrong end, and the password is taken to run to the last @.
func userInfo(scheme, rest string) (found []span) {
	lastAt, userEnd := strings.LastIndex(rest, "@"), strings.IndexAny(rest, ":/")
	if lastAt < 0 || strings.HasPrefix(rest, "[") {
		return nil
	}
	if userEnd >= 0 && userEnd < lastAt && rest[userEnd] == ':' {
		host := rest[:userEnd]
		isPort := port.MatchString(rest[userEnd+1:]) && (strings.HasPrefix(scheme, "http") || strings.Contains(host, ".") || host == "localhost")
		if !isPort {
			found = append(found, span{userEnd + 1, lastAt})
		} else if !strings.Contains(host, "@") {
			return nil
		}
	}
	user := rest[:strings.IndexAny(rest, ":/@")]
	// A name such as git or deploy-user is no secret. A token in the user's place is long, or mixes in digits.
	if rest[len(user)] != '/' && !strings.Contains(user, "${") && (len(user) >= 20 || len(user) >= 12 && Unusual(user)) {
		found = append(found, span{0, len(user)})
	}
	return found
}
