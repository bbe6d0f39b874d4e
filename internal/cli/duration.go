package cli

import (
	"errors"
	"regexp"
	"strconv"
	"time"
)

// duration is the value of a flag that takes days and weeks too.
type duration time.Duration

var daysOrWeeks = regexp.MustCompile(`\d*\.?\d+[dw]`)

func (d *duration) Set(text string) error {
	inHours := daysOrWeeks.ReplaceAllStringFunc(text, func(part string) string {
		last := len(part) - 1
		count, _ := strconv.ParseFloat(part[:last], 64)
		hours := map[byte]float64{'d': 24, 'w': 7 * 24}[part[last]]
		return strconv.FormatFloat(count*hours, 'f', -1, 64) + "h"
	})
	parsed, err := time.ParseDuration(inHours)
	if err != nil {
		return errors.New("write a number and a unit, as in 90s, 20m, 1h30m, 30d or 2w")
	}
	*d = duration(parsed)
	return nil
}

// String writes zero as the help expects of a flag with no default.
func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }
