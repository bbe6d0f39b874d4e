// Package option reads the options that the fields of structs declare in their tags:
//
//	Timeout time.Duration `flag:"timeout" in:"trials cleanup" group:"approval" help:"the limit for each step"`
//
// The command line binds its flags by them, and a result spells out its commands by them.
//
//   - flag is the name. After a "!" the field holds the flag's opposite.
//   - in lists the commands that take it. A set stands for several, and a "-" takes one out again. Without the tag,
//     every command that binds the struct takes it.
//   - group says where the help lists it. Without the tag it is the command's own, and comes first.
//   - common lists, as in does, the commands whose short help has it. That has a command's own flags anyway.
//   - help is its line of help, with the name of its value between asterisks.
//   - repeat:"no" leaves it to whoever runs a printed command.
package option

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/scenario"
)

// Option is one field with a flag tag.
type Option struct {
	Name, Help string
	Group      Group
	// Common is set when most runs of the command may need it.
	Common bool
	// Opposite is set when the field is true for a flag that is false.
	Opposite bool
	// Field can be set.
	Field   reflect.Value
	repeats bool
}

// Group is a heading in a command's help.
type Group struct{ name, Title string }

// Groups are in the order in which the help and printed commands have them.
var Groups = []Group{
	{"", "Flags"},
	{"search", "What to search"},
	{"run", "How your module is run"},
	{"start", "What a trial starts from"},
	{"failure", "What counts as the failure"},
	{"source", "What changed in the bad release"},
	{"approval", "Approval and speed"},
	{"reports", "Reports"},
	{"releases", "Where releases come from"},
	{"fleet", "On other machines (a fleet)"},
}

var sets = map[string][]string{
	"trials":  {"bisect", "sweep", "check", "upgrade-path", "run", "explain", "reduce"},
	"modules": {"bisect", "sweep", "check", "upgrade-path", "run", "explain", "reduce", "versions"},
}

// Of lists the options of one command that some structs declare, given pointers to those.
func Of(command string, structs ...any) (all []Option) {
	for _, pointer := range structs {
		all = append(all, declared(command, reflect.ValueOf(pointer).Elem())...)
	}
	slices.SortStableFunc(all, func(a, b Option) int { return slices.Index(Groups, a.Group) - slices.Index(Groups, b.Group) })
	return all
}

func declared(command string, holder reflect.Value) (all []Option) {
	for field, value := range holder.Fields() {
		name, isOption := field.Tag.Lookup("flag")
		switch {
		case !isOption && field.IsExported() && value.Kind() == reflect.Struct:
			all = append(all, declared(command, value)...)
		case isOption && takes(command, cmp.Or(field.Tag.Get("in"), command)):
			o := Option{Help: field.Tag.Get("help"), Field: value, repeats: field.Tag.Get("repeat") != "no"}
			o.Name, o.Opposite = strings.CutPrefix(name, "!")
			o.Group = Groups[slices.IndexFunc(Groups, func(g Group) bool { return g.name == field.Tag.Get("group") })]
			o.Common = o.Group == Groups[0] || takes(command, field.Tag.Get("common"))
			all = append(all, o)
		}
	}
	return all
}

func takes(command, list string) bool {
	words := strings.Fields(list)
	named := slices.ContainsFunc(words, func(word string) bool { return word == command || slices.Contains(sets[word], command) })
	return named && !slices.Contains(words, "-"+command)
}

// Add gives a list one more item, a map one more NAME=VALUE, and a pointer its text. It reports false for an entry of
// a map that has no name.
func (o Option) Add(text string) bool {
	field, itemType := o.Field, o.Field.Type().Elem()
	switch field.Kind() {
	case reflect.Pointer:
		field.Set(reflect.ValueOf(&text))
	case reflect.Slice:
		field.Set(reflect.Append(field, fromText(text, itemType)))
	default:
		name, value, isPair := strings.Cut(text, "=")
		if !isPair || name == "" {
			return false
		}
		if field.IsNil() {
			field.Set(reflect.MakeMap(field.Type()))
		}
		field.SetMapIndex(fromText(strings.TrimSpace(name), field.Type().Key()), fromText(value, itemType))
	}
	return true
}

func fromText(text string, as reflect.Type) reflect.Value {
	if as == reflect.TypeFor[scenario.Value]() {
		return reflect.ValueOf(scenario.Text(scenario.Template(text)))
	}
	return reflect.ValueOf(text).Convert(as)
}

// Args spells out, as flags of one command, the options that are set in some structs. Each value goes through mask.
func Args(command string, mask func(string) string, structs ...any) (args []string) {
	for _, o := range Of(command, structs...) {
		switch {
		case !o.repeats || o.Field.IsZero():
		case o.Opposite:
			args = append(args, "--"+o.Name+"=false")
		case o.Field.Kind() == reflect.Bool:
			args = append(args, "--"+o.Name)
		default:
			for _, text := range texts(o.Field) {
				args = append(args, "--"+o.Name, mask(text))
			}
		}
	}
	return args
}

// texts has one entry for each time that a value's flag is given.
func texts(v reflect.Value) (all []string) {
	switch value := v.Interface().(type) {
	case scenario.Value:
		return []string{string(value.Text)}
	case *string:
		return []string{*value}
	}
	switch v.Kind() {
	case reflect.Slice:
		for _, item := range v.Seq2() {
			all = append(all, texts(item)...)
		}
	case reflect.Map:
		for name, item := range v.Seq2() {
			all = append(all, name.String()+"="+texts(item)[0])
		}
		slices.Sort(all)
	default:
		all = []string{fmt.Sprint(v)}
	}
	return all
}

// Copy gives each field of one struct the value that the field of the same name has in another, unless that is the zero
// value or an empty list.
func Copy(to, from any) {
	source := reflect.ValueOf(from)
	for field, value := range reflect.ValueOf(to).Elem().Fields() {
		given := source.FieldByName(field.Name)
		isUnset := !given.IsValid() || given.IsZero() || given.Kind() == reflect.Slice && given.Len() == 0
		if !isUnset {
			value.Set(given.Convert(field.Type))
		}
	}
}
