package scenario

import "testing"

func TestAFileIsReadWhateverItsLineEnds(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"\n", "\r\n", "\r"} {
		s, err := parse([]byte("# A comment"+end+`good = "1.0.0"`+end), FileName, nil)
		if err != nil || s.Good != "1.0.0" {
			t.Errorf("%q gives %+v, %v", end, s, err)
		}
	}
}
