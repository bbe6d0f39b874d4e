package redact

import (
	"reflect"

	"github.com/tfbisect/tfbisect/finding"
	"github.com/tfbisect/tfbisect/internal/tf/address"
	"github.com/tfbisect/tfbisect/internal/trial"
)

// All returns a copy of a value that is fit to be shown. What is masked follows from types: a finding by its marks, an
// address in its keys, and a plain string as text. A string type of its own, such as a version, is a name and stays.
func All[T any](m *Mask, value T) T {
	m.walk(reflect.ValueOf(&value).Elem())
	return value
}

// walk masks a value in place. It copies what the value points to, since others may share that.
func (m *Mask) walk(v reflect.Value) {
	if !v.CanSet() || m.maskWhole(v.Addr().Interface()) {
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			m.walk(v.Field(i))
		}
	case kind == reflect.Pointer && !v.IsNil():
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		m.walk(own.Elem())
	case kind == reflect.Map && v.Len() > 0:
		own := reflect.MakeMap(v.Type())
		for key, shared := range v.Seq2() {
			item := reflect.New(shared.Type()).Elem()
			item.Set(shared)
			m.walk(item)
			own.SetMapIndex(key, item)
		}
		v.Set(own)
	case kind == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			m.walk(v.Index(i))
		}
	}
}

// maskWhole masks a value of a type that has a rule of its own, and reports whether it has one.
func (m *Mask) maskWhole(pointer any) bool {
	switch v := pointer.(type) {
	case *string:
		*v = m.Text(*v)
	case *trial.Address:
		*v = trial.Address(address.RewriteKeys(string(*v), m.Text))
	case *finding.Finding:
		*v = m.Finding(*v)
	case *finding.Observation:
		type fields finding.Observation
		shown := All(m, fields(*v))
		// Its folder lies in the run's, which Text would take out, and its lists of blocks and marks hold only names.
		shown.Dir, shown.Reached, shown.Sensitive = v.Dir, v.Reached, v.Sensitive
		// Its quotes serve only to find secrets.
		shown.Quotes = nil
		*v = finding.Observation(shown)
	// These hold only names, by which other things are looked up.
	case *trial.Axis, *trial.Marks, *finding.Source:
	default:
		return false
	}
	return true
}
