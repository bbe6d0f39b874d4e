package mend

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// successor is a member of the new shape that may have taken the place of an old one.
type successor struct {
	// name may be that of a member of the block inside, if there is one.
	inside, name string
	*member
	// convert turns the old value's expression into the new one's. It is nil if they are the same.
	convert func(string) string
	score   float64
}

func (s successor) path() string { return strings.TrimPrefix(s.inside+"."+s.name, ".") }

// What speaks for a successor. The likeness of the names, from 0 to 1, is added to it.
const (
	ofSameType = 2 * iota
	newlyRequired
	alikeInName
	sameInName
	alikeInUse
	announced
)

// The likeness from which two names are alike, and that for a member of a block, whose name counts too.
const minLikeness, minLikenessInside = 1.0 / 3, 0.6

// maxSuccessors is how many are tried for one member.
const maxSuccessors = 3

// successors lists what may have taken the place of a member, the likeliest first. Said is what warnings say of it.
func (m *Mender) successors(s *site, shapes pair, name, said string, fits func(successor) bool) (all []successor) {
	was, deprecation := shapes.was[name], said
	for _, one := range []*member{was, cmp.Or(shapes.now[name], was)} {
		if one.deprecated || strings.Contains(strings.ToLower(one.description), "deprecat") {
			deprecation += " " + one.description
		}
	}
	add := func(next successor, score float64) {
		var compatible bool
		next.convert, compatible = conversion(name, was, next.name, next.member)
		next.score = score
		// A wrong guess could show a secret, or send it elsewhere.
		isDelicate := s.block.Type == "provider" || was.sensitive && !next.sensitive
		if compatible && !next.deprecated && fits(next) && (score >= sameInName || !isDelicate) {
			all = append(all, next)
		}
	}
	for _, other := range shapes.now.names() {
		now, alike, isNew := shapes.now[other], likeness(name, other), shapes.was[other] == nil
		next := successor{name: other, member: now}
		switch {
		case other == name:
			continue
		case recommends(deprecation, other):
			add(next, announced+alike)
		case alike == 1:
			add(next, sameInName+alike)
		case quotes(said, other), isNew && quotes(now.description, name):
			add(next, alikeInName+alike)
		case !isNew || m.isGainedByMany(s.provider, other) || shapes.hasCloser(other, alike):
		case shapes.shareAlone(name, other, func(m *member) string { return m.use }), shapes.shareAlone(name, other, func(m *member) string { return m.description }):
			add(next, alikeInUse+alike)
		case alike >= minLikeness:
			add(next, alikeInName+alike)
		case now.required:
			add(next, newlyRequired+alike)
		default:
			add(next, ofSameType+alike)
		}
		for _, inner := range now.inner.names() {
			if alike := likeness(name, other+"_"+inner); now.isBlock && was.inner == nil && alike >= minLikenessInside {
				add(successor{inside: other, name: inner, member: now.inner[inner]}, alikeInName+alike)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b successor) int { return cmp.Compare(b.score, a.score) })
	return all[:min(len(all), maxSuccessors)]
}

// shareAlone reports whether an old member and a new one have a trait that no other in their shapes has.
func (p pair) shareAlone(was, now string, trait func(*member) string) bool {
	shared := trait(p.was[was])
	isOnlyOne := func(s shape, name string) bool {
		return !slices.ContainsFunc(s.names(), func(other string) bool { return (trait(s[other]) == shared) != (other == name) })
	}
	return shared != "" && isOnlyOne(p.was, was) && isOnlyOne(p.now, now)
}

// hasCloser reports whether the name of some member that is gone is more like a new one's than this.
func (p pair) hasCloser(name string, alike float64) bool {
	return slices.ContainsFunc(p.was.names(), func(gone string) bool {
		return p.now[gone] == nil && likeness(gone, name) > max(alike, minLikeness)
	})
}

var recommendation = regexp.MustCompile(`(?i)\b(?:use|using|favou?r of|(?:replaced|superseded) (?:by|with)|(?:renamed|moved|migrate|switch) to)\s+` +
	`(?:the\s+)?(?:new\s+)?(?:(?:property|argument|attribute|field|variable|input|output)\s+)?\W?(?:var\.)?(\w+)`)

// recommends reports whether a deprecation names a member after words such as "use" or "in favour of".
func recommends(text, name string) bool {
	return slices.ContainsFunc(recommendation.FindAllStringSubmatch(text, -1), func(match []string) bool { return match[1] == name })
}

func quotes(text, name string) bool {
	return slices.ContainsFunc([]string{"`", "'", `"`}, func(mark string) bool { return strings.Contains(text, mark+name+mark) })
}

var word = regexp.MustCompile(`\w+`)

func mentions(text, name string) bool { return slices.Contains(word.FindAllString(text, -1), name) }

var ending = regexp.MustCompile(`(ies|es|ed|s|e|y)$`)

// stems are the words of a name without their endings, and without those that only make it a switch.
func stems(name string) (all []string) {
	for _, w := range strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' }) {
		if stem := ending.ReplaceAllString(w, ""); stem != "enabl" && stem != "disabl" && !slices.Contains(all, stem) {
			all = append(all, stem)
		}
	}
	return all
}

// likeness is the share of two names' words that both have.
func likeness(a, b string) float64 {
	x, y := stems(a), stems(b)
	shared := len(slices.DeleteFunc(slices.Clone(x), func(stem string) bool { return !slices.Contains(y, stem) }))
	return float64(shared) / float64(max(1, len(x)+len(y)-shared))
}

// conversion says how the value of one member becomes that of another, and reports false if it cannot.
func conversion(oldName string, was *member, newName string, now *member) (func(string) string, bool) {
	inList := func(value string) string { return "[" + value + "]" }
	isSequence := func(t cty.Type) bool { return t.IsListType() || t.IsSetType() }
	from, to := was.valueType, now.valueType
	switch {
	case from == cty.DynamicPseudoType || to == cty.DynamicPseudoType:
		return nil, !was.isBlock && !now.isBlock
	case was.inner == nil != (now.inner == nil):
		return nil, false
	case was.inner == nil && from == cty.Bool && to == cty.Bool && strings.Contains(oldName, "disable") != strings.Contains(newName, "disable"):
		return negated, true
	case was.inner == nil && from.IsPrimitiveType() && isSequence(to):
		return inList, from.Equals(to.ElementType())
	case was.inner == nil:
		return nil, from.Equals(to) || isSequence(from) && isSequence(to) && from.ElementType().Equals(to.ElementType())
	}
	kept := slices.DeleteFunc(was.inner.names(), func(name string) bool { return now.inner[name] == nil })
	alike := (oldName == newName || 2*len(kept) >= len(was.inner)) && (was.nesting == keyed) == (now.nesting == keyed)
	switch {
	case was.nesting == single && now.nesting == listed:
		return inList, alike
	case was.nesting == listed && now.nesting == single:
		return func(value string) string { return "one(" + value + ")" }, alike
	}
	return nil, alike
}

var plainReference = regexp.MustCompile(`^[\w.-]+$`)

// operand puts an expression in brackets, unless it needs none.
func operand(value string) string {
	if plainReference.MatchString(value) {
		return value
	}
	return "(" + value + ")"
}

func negated(value string) string {
	if on, err := strconv.ParseBool(value); err == nil {
		return strconv.FormatBool(!on)
	}
	return "!" + operand(value)
}
