package redact

import (
	"regexp"
	"strings"
)

var (
	afterScheme = regexp.MustCompile(`(\w*)://([^\s"'<>]+)`)
	port        = regexp.MustCompile(`^\d{1,5}[/?#]`)

	// The first group of each of these is a secret.
	byPlace = []format{
		newFormat(`(?i)[?&](?:[\w-]*token|[\w-]*signature|sig|[\w-]*credential|[\w-]*secret|password|sshkey|api_?key)=([^&\s"\\]+)`, "?", "&"),
		newFormat(`(?i)[?&](?:key|code)=([\w%+=-]{10,})(?:[&\s"\\]|$)`, "key=", "code="),
		newFormat(`(?i)%3A%2F%2F[\w.-]*%3A([^\s&"]+)%40`, "%40"),
		// A token in a path, as Telegram has it.
		newFormat(`/bot(\d{6,}:[\w-]{20,})`, "/bot"),
		newFormat(`(?i)\b(?:bearer\s+|authorization:\s*(?:basic|token)\s+)([\w.~+/=-]{20,}|[\w.~+/-]*[\d=][\w.~+/=-]{7,}|[\w.~+/-]{7,}[\d=][\w.~+/=-]*)`, "bearer", "authorization"),
		// Connection strings without a scheme: those of Go's MySQL driver, of many proxies, and Oracle's.
		newFormat(`(?:^|[\s"'=])[\w.-]+:([^\s"'/:][^\s"']*)@(?:tcp\(|unix\(|[\w.-]+:\d{2,5}\b|[\w.-]+/\w)`, "@"),
		newFormat(`(?::thin:|:oci:)\w+/([^\s"']+)@`, ":thin:", ":oci:"),
		newFormat(`(?:^|[\s"'=])\w+/([^\s"'/]+)@[\w./-]+:\d{2,5}\b`, "@"),
	}
)

// inAddresses finds the credentials in URLs, connection strings and headers.
func inAddresses(text string) (found []span) {
	for _, pattern := range mayMatch(byPlace, text) {
		found = append(found, matches(pattern, text, 1)...)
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
		// In host:8443/@scope and host:443/users/me@example.com, the number is a port.
		isPort := port.MatchString(rest[userEnd+1:]) && (rest[lastAt-1] == '/' || strings.Count(rest[:lastAt], "/") > 1 || strings.Contains(rest[:lastAt], "?"))
		if !isPort {
			found = append(found, span{userEnd + 1, lastAt})
		} else if !strings.Contains(host, "@") {
			return nil
		}
	}
	user := rest[:strings.IndexAny(rest, ":/@")]
	// A name such as git or deploy-user is no secret. A token in the user's place is long, and mixes in digits or is not made of words.
	isToken := len(user) >= 12 && (Unusual(user) || !strings.ContainsAny(user, "-_."))
	// Azure's storage has a container's name there.
	if rest[len(user)] != '/' && isToken && !strings.Contains(user, "${") && !strings.HasPrefix(scheme, "abfs") && !strings.HasPrefix(scheme, "wasb") {
		found = append(found, span{0, len(user)})
	}
	return found
}
