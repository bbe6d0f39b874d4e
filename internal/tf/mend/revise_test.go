package mend

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfbisect/tfbisect/finding"
)

type attribute = finding.Attribute

func thing(lines string) string { return "resource \"acme_thing\" \"x\" {\n" + lines + "}\n" }

func TestARenameThatCausesAnUpdateGivesWayToTheNext(t *testing.T) {
	t.Parallel()
	w := world{main: thing("  disk_size = var.n\n"), was: `"attributes":{"disk_size":NUMBER}`, now: `"attributes":{"disk_count":NUMBER,"gigabytes":NUMBER}`}
	main, left := w.mended(t, func(main string) []finding.Finding {
		wrong := unless(main, "gigabytes = var.n", changed("acme_thing.x", finding.Update, attribute{Path: "gigabytes", Before: "8", After: "null"}))
		if strings.Contains(main, "disk_count") {
			wrong[0].Attributes = append(wrong[0].Attributes, attribute{Path: "disk_count", Before: "1", After: "8"})
		}
		return wrong
	})
	equal(t, thing("  gigabytes = var.n\n"), main)
	if len(left) > 0 {
		t.Errorf("%+v is left", left)
	}
}

func TestOnlyAnUpdateThatNoEditCanCauseIsTolerable(t *testing.T) {
	t.Parallel()
	const schema = `"attributes":{"key":STRING,"mode":STRING`
	w := world{was: schema + `,"old":BOOL}`, now: schema + `,"unrelated":BOOL}`}
	w.main = "data \"acme_thing\" \"d\" {\n  old = true\n}\nlocals {\n  key = data.acme_thing.d.key\n}\n" + thing("  old = true\n  key = \"k\"\n") +
		"resource \"acme_thing\" \"y\" {\n  key = local.key\n}\n"
	for _, c := range []struct {
		address, path string
		tolerable     bool
	}{{"acme_thing.x", "key", true}, {"acme_thing.x", "mode", false}, {"acme_thing.y", "key", false}} {
		main, left := w.mended(t, func(string) []finding.Finding {
			return changed(c.address, finding.Update, attribute{Path: c.path, Before: `"a"`, After: `"b"`})
		})
		if Tolerable(left) != c.tolerable || strings.Contains(main, "ignore_changes") {
			t.Errorf("%+v leaves %+v with\n%s", c, left, main)
		}
	}
}

func TestANewDefault(t *testing.T) {
	t.Parallel()
	const schema = `"attributes":{"mode":STRING,"key":{"type":"string","optional":true,"sensitive":true}},
		"block_types":{"disk":{"nesting_mode":"list","block":{"attributes":{"kind":STRING}}}}`
	ignoring := func(path string) string { return "  lifecycle {\n    ignore_changes = [" + path + "]\n  }\n" }
	for name, c := range map[string]struct{ path, before, want string }{
		"is written out":              {"mode", `"a${b}"`, "  mode = \"a$${b}\"\n"},
		"in a block that is left out": {"disk[0].kind", `"ssd"`, "  disk {\n    kind = \"ssd\"\n  }\n"},
		"is ignored if it was null":   {"mode", "null", ignoring("mode")},
		"or is masked":                {"mode", `"user:` + finding.Masked + `"`, ignoring("mode")},
		"or is hidden":                {"mode", `"(hidden: 4 lines, 80 bytes)"`, ignoring("mode")},
		"or is sensitive":             {"key", `"hunter2"`, ignoring("key")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			main, _ := world{main: thing(""), was: schema, now: schema}.mended(t, func(main string) []finding.Finding {
				return unless(main, "=", changed("acme_thing.x", finding.Replace, attribute{Path: c.path, Before: c.before, After: `"new"`, Forces: true}))
			})
			equal(t, thing(c.want), main)
		})
	}
}

func TestADeprecationIsMendedUnlessThatChangesThePlan(t *testing.T) {
	t.Parallel()
	const schema = `"attributes":{"number":{"type":"bool","optional":true,"deprecated":true},"numeric":BOOL}`
	w := world{main: thing("  number = false\n"), was: schema, now: schema}
	warning := []finding.Finding{{
		Kind: finding.Warning, Address: "acme_thing.x", Source: &finding.Source{File: "main.tf", Line: 2}, Summary: "Deprecated", Detail: "Use numeric instead.",
	}}
	main, _ := w.mended(t, func(main string) []finding.Finding { return unless(main, "numeric", warning) })
	equal(t, thing("  numeric = false\n"), main)
	main, left := w.mended(t, func(main string) []finding.Finding {
		update := changed("acme_thing.x", finding.Update, attribute{Path: "numeric", Before: "null", After: "false"})
		return append(unless(main, "numeric", warning), unless(main, "number", update)...)
	})
	equal(t, w.main, main)
	if !Tolerable(left) {
		t.Errorf("%+v is left", left)
	}
}

func call(lines string) string { return "module \"m\" {\n  source = \"x/m/acme\"\n" + lines + "}\n" }

func TestAModulesInputsAndOutputs(t *testing.T) {
	t.Parallel()
	w := world{
		main: call("  size = 8\n  unused = 1\n") + "output \"o\" { value = module.m.id }\n",
		oldModule: `variable "size" {}
variable "unused" {}
variable "zone" { default = "a" }
variable "tier" { default = "free" }
variable "name" { default = "app" }
resource "acme_thing" "x" {
  length = var.size
  zone   = var.zone
  tier   = var.tier
}
output "id" { value = acme_thing.x.hex }`,
		newModule: `variable "bytes" { default = 4 }
variable "location" { default = "b" }
variable "tier" { default = "paid" }
variable "name" {}
variable "logs" { default = true }
resource "acme_thing" "x" {
  length = var.bytes
  zone   = var.location
  tier   = var.tier
}
resource "acme_other" "logs" { count = var.logs ? 1 : 0 }
output "another" { value = acme_thing.x.arn }
output "suffix" { value = acme_thing.x.hex }`,
	}
	main, left := w.mended(t, func(main string) []finding.Finding {
		return slices.Concat(
			unless(main, `location = "a"`, changed("module.m.acme_thing.x", finding.Update, attribute{Path: "zone", Before: `"a"`, After: `"b"`})),
			unless(main, "logs = false", changed("module.m.acme_other.logs[0]", finding.Create)),
		)
	})
	equal(t, call("  bytes = 8\n  name = \"app\"\n  logs = false\n  location = \"a\"\n")+"output \"o\" { value = module.m.suffix }\n", main)
	if len(left) > 0 {
		t.Errorf("%+v is left", left)
	}
}

func TestAnOverrideLeavesAVariableWhatItDoesNotSet(t *testing.T) {
	t.Parallel()
	w := world{
		main:        call(""),
		oldModule:   "variable \"key\" { sensitive = true }\nvariable \"zone\" { default = \"a\" }\n",
		oldOverride: "variable \"key\" { default = \"hunter2\" }\nvariable \"zone\" { type = string }\n",
		newModule:   "variable \"key\" {}\nvariable \"zone\" {}\n",
	}
	equal(t, call("  zone = \"a\"\n"), w.after(t, w.mender(t).Edits()))
}

func TestAnInputIsNotLeftOutIfAnotherBlockOfTheCallSetsIt(t *testing.T) {
	t.Parallel()
	for name, w := range map[string]world{
		"the call's own block": {main: call("  name = \"mine\"\n"), override: call("")},
		"its override":         {main: call(""), override: call("  name = \"mine\"\n")},
	} {
		w.oldModule, w.newModule = `variable "name" { default = "app" }`, `variable "name" {}`
		for _, e := range w.mender(t).Edits() {
			t.Errorf("%s sets it, and yet in %s: %s", name, e.Source.File, e.Reason)
		}
	}
}

func TestAnOutputIsGuessedOnlyWhereAPlanShowsItsValue(t *testing.T) {
	t.Parallel()
	const output = "output \"o\" { value = module.m.id }\n"
	for name, c := range map[string]struct {
		reader  string
		planned []finding.Finding
		edits   int
	}{
		"with state":    {output, nil, 1},
		"without state": {output, changed("module.m.acme_thing.x", finding.Create), 0},
		"in a provider": {"provider \"acme\" { host = module.m.id }\n", nil, 0},
	} {
		w := world{
			main: call("") + c.reader, planned: c.planned,
			oldModule: `output "id" { value = acme_thing.x.hex }`, newModule: `output "link" { value = acme_thing.x.arn }`,
		}
		if edits := w.mender(t).Edits(); len(edits) != c.edits {
			t.Errorf("%s: the edits are %+v", name, edits)
		}
	}
}

func TestTwinsAreMoved(t *testing.T) {
	t.Parallel()
	twin := func(from, to, name string) []finding.Finding {
		return slices.Concat(
			changed("module.m."+from, finding.Delete, attribute{Path: "id", Before: `"i-1"`}, attribute{Path: "name", Before: name}),
			changed("module.m."+to, finding.Create, attribute{Path: "id", After: finding.Unknown}, attribute{Path: "name", After: name}),
		)
	}
	moved := func(from, to string) string {
		return "\nmoved {\n  from = module.m." + from + "\n  to   = module.m." + to + "\n}\n"
	}
	for name, c := range map[string]struct {
		plan []finding.Finding
		want string
	}{
		"a whole resource": {
			slices.Concat(twin("acme_thing.a[0]", "acme_thing.b[0]", `"n"`), twin("acme_thing.a[1]", "acme_thing.b[1]", `"n"`)), moved("acme_thing.a", "acme_thing.b"),
		},
		"count to for_each, by their values": {
			slices.Concat(twin("acme_thing.a[0]", `acme_thing.a["z"]`, `"z"`), twin("acme_thing.a[1]", `acme_thing.a["y"]`, `"y"`)),
			moved("acme_thing.a[0]", `acme_thing.a["z"]`) + moved("acme_thing.a[1]", `acme_thing.a["y"]`),
		},
		"objects that look alike, by trial": {
			slices.Concat(twin("acme_thing.a[0]", `acme_thing.a["z"]`, `"n"`), twin("acme_thing.a[1]", `acme_thing.a["y"]`, `"n"`)),
			moved("acme_thing.a[0]", `acme_thing.a["z"]`) + moved("acme_thing.a[1]", `acme_thing.a["y"]`),
		},
		"another type": {
			twin("acme_thing.a", "acme_thing_v2.a", `"n"`),
			"\nremoved {\n  from = module.m.acme_thing.a\n\n  lifecycle {\n    destroy = false\n  }\n}\n\nimport {\n  to = module.m.acme_thing_v2.a\n  id = \"i-1\"\n}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world{main: call("") + "output \"o\" { value = module.m.ids }\n", newModule: "output \"ids\" { value = acme_thing.a }"}
			w.planned = []finding.Finding{{Kind: finding.Output, Name: "o", Digest: "right"}}
			main, left := w.mended(t, func(main string) []finding.Finding {
				switch {
				case main == w.main:
					return c.plan
				case strings.Contains(main, "removed"):
					return changed("module.m.acme_thing.a", finding.Forget)
				case strings.Contains(main, "_v2"):
					return []finding.Finding{{Kind: finding.Error, Summary: "Resource type mismatch"}}
				}
				return unless(main, c.want, []finding.Finding{{Kind: finding.Output, Name: "o", Digest: "wrong"}})
			})
			equal(t, w.main+c.want, main)
			if len(left) > 0 {
				t.Errorf("%+v is left", left)
			}
		})
	}
}

func TestFromEmptyStateTheValuesAreCompared(t *testing.T) {
	t.Parallel()
	w := world{main: thing("  fast = true\n"), was: `"attributes":{"fast":BOOL,"mode":STRING}`, now: `"attributes":{"mode":STRING}`}
	w.planned = changed("acme_thing.x", finding.Create, attribute{Path: "fast", After: "true"}, attribute{Path: "mode", After: `"fast"`})
	m := w.mender(t)
	if left := m.Differences(m.Edits(), changed("acme_thing.x", finding.Create, attribute{Path: "mode", After: `"slow"`})); Tolerable(left) {
		t.Errorf("another value after a drop is taken for proof: %+v", left)
	}
	if left := m.Differences(m.Edits(), nil); Tolerable(left) {
		t.Errorf("a plan that no longer creates the object is taken for proof: %+v", left)
	}
	if left := m.Differences(m.Edits(), changed("acme_thing.x", finding.Create, attribute{Path: "mode", After: `"fast"`})); len(left) > 0 {
		t.Errorf("the same values differ: %+v", left)
	}
}
