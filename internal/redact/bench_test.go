package redact

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

// repeated are texts that make a search start over at each piece, if it is written without care.
var repeated = map[string]string{
	"passwords":       "Password=",
	"settings":        "Password=a ",
	"query":           "&token=abc",
	"headers":         "token: ",
	"arrows":          "token=>",
	"colons":          "token:",
	"service keys":    "A_KEY=",
	"pairs":           "name=password,value=",
	"flags":           "--token ",
	"PEM headers":     "-----BEGIN KEY----- ",
	"quotes":          `password="`,
	"escaped quotes":  `secret=\"a'`,
	"backslashes":     `\`,
	"URLs":            "https://a:b@c/",
	"base64":          "QUJDRGVm",
	"hex":             "0a",
	"braces":          `{"token":{`,
	"list":            `["a b c",`,
	"token starts":    "eyJ-AKIAQQQQQQQQQQQQQQQQ-",
	"a rule's word":   "cloudflare_zone_settings ",
	"a script's line": "mount the disks and ",
}

// BenchmarkRepeated must show the same speed at each size.
func BenchmarkRepeated(b *testing.B) {
	for name, piece := range repeated {
		for _, size := range []int{250e3, 1e6, 4e6} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for i := 0; b.Loop(); i++ {
					// Each text is new, so that nothing is remembered.
					text := fmt.Sprintln(i) + strings.Repeat(piece, size/len(piece))
					var r Redactor
					r.Add(Secrets(text)...)
					r.AddScripts("mount the disks and start")
					r.Text(text)
					Place{}.Hide(strings.Repeat(piece, size/len(piece)))
				}
			})
		}
	}
}

func BenchmarkShortErrors(b *testing.B) {
	const message = `request 4711: the value "%08x" is not one that a server of this size can take`
	var r Redactor
	r.Add("correct-horse-battery", "")
	r.AddScripts("#!/bin/sh\nmount the disks and start the server\n")
	b.SetBytes(int64(len(fmt.Sprintf(message, 0))))
	for i := 0; b.Loop(); i++ {
		r.Text(fmt.Sprintf(message, i))
	}
}

func BenchmarkValuesOfAState(b *testing.B) {
	var r Redactor
	for i := 0; b.Loop(); i++ {
		sum := sha512.Sum512(fmt.Append(nil, i))
		value := base64.StdEncoding.EncodeToString(sum[:])
		r.Add(append(Secrets(value), value)...)
		Place{Path: "terraform_data.output[1]"}.Scripts(value)
	}
}

func BenchmarkSecretsThatStartAlike(b *testing.B) {
	var r Redactor
	var secrets []string
	for i := range 10_000 {
		secrets = append(secrets, fmt.Sprintf("shared-start-%06d", i))
	}
	r.Add(secrets...)
	for b.Loop() {
		r.Find(strings.Join(secrets, " "))
	}
}
