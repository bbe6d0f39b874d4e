package mend

import "testing"

const (
	asBlocks = `"block_types":{"rule":{"nesting_mode":"set","block":{"attributes":{"port":NUMBER,"note":STRING},
		"block_types":{"match":{"nesting_mode":"list","max_items":1,"block":{"attributes":{"path":STRING}}}}}}}`
	asAttributes = `"attributes":{"rule":{"optional":true,"nested_type":{"nesting_mode":"list","attributes":{"port":NUMBER,"note":STRING,
		"match":{"optional":true,"nested_type":{"nesting_mode":"single","attributes":{"path":STRING}}}}}}}`
)

func TestTheSchemasGiveEdits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ was, now, main, want string }{
		"blocks become an attribute": {asBlocks, asAttributes, `resource "acme_thing" "x" {
  # The first.
  rule {
    note = <<EOT
  as it is
EOT
    match { path = "/" }
  }
  count = 2

  # The others.
  dynamic "rule" {
    for_each = var.on ? var.ports : {} # if any
    iterator = each_rule
    content {
      port = each_rule.value.port
      dynamic "match" {
        for_each = each_rule.value.paths
        content {
          path = "${each_rule.key}/${match.value}"
        }
      }
    }
  }
}
`, `resource "acme_thing" "x" {
  # The first.
  rule = concat(
    [
      {
        note = <<EOT
  as it is
EOT
        match = { path = "/" }
      },
    ],
    [
      # The others.
      # if any
      for each_rule_key, each_rule_value in (var.on ? var.ports : {}) : {
        port = each_rule_value.port
        match = one([
          for match_value in each_rule_value.paths : {
            path = "${each_rule_key}/${match_value}"
          }
        ])
      }
    ],
  )
  count = 2
}
`},
		"an attribute becomes blocks": {asAttributes, asBlocks, `provider "acme" { rule = [{ port = 1, "match" : { path = "/" } }] }
data "acme_thing" "x" {
  rule = var.rules
}
`, `provider "acme" {
  rule {
    port = 1
    match {
      path = "/"
    }
  }
}
data "acme_thing" "x" {
  dynamic "rule" {
    for_each = try(var.rules[*], [])
    content {
      dynamic "match" {
        for_each = try(rule.value.match[*], [])
        content {
          path = try(match.value.path, null)
        }
      }
      note = try(rule.value.note, null)
      port = try(rule.value.port, null)
    }
  }
}
`},
		"references follow a list that becomes an object": {asBlocks, asAttributes, `resource "acme_thing" "x" {
  lifecycle { ignore_changes = [rule[0].match[0].path] }
}
output "o" {
  value = [acme_thing.x[local.i].rule[0].match.0.path, [for x in acme_thing.x : x.rule[0].match[0].path], acme_thing.x[*].rule[0].match]
}
`, `resource "acme_thing" "x" {
  lifecycle { ignore_changes = [rule[0].match.path] }
}
output "o" {
  value = [acme_thing.x[local.i].rule[0].match.path, [for x in acme_thing.x : x.rule[0].match.path], acme_thing.x[*].rule[0].match[*]]
}
`},
		"arguments are renamed, converted, moved and dropped": {
			`"attributes":{"enable_logs":BOOL,"disable_routes":BOOL,"zone_id":STRING,"cpu_cores":NUMBER,"legacy":STRING,"algorithm":STRING,
				"colour":{"type":"string","optional":true,"deprecated":true,"description":"Use hue instead."},"hue":STRING}`,
			`"attributes":{"logs_enabled":BOOL,"routes_enabled":BOOL,"zone_ids":STRINGS,"algorithm":COMPUTED,"hue":STRING,"unrelated":STRING},
				"block_types":{"cpu_options":{"nesting_mode":"list","block":{"attributes":{"cores":NUMBER}}}}`,
			`resource "acme_thing" "x" {
  enable_logs = true # why
  disable_routes = var.off
  zone_id = "z"
  cpu_cores = 2
  legacy = acme_thing.y.zone_id
  algorithm = "a"
  colour = "red"
  lifecycle {
    ignore_changes = [enable_logs, legacy]
  }
}
output "o" { value = acme_thing.x.enable_logs }
`, `resource "acme_thing" "x" {
  logs_enabled = true # why
  routes_enabled = !var.off
  zone_ids = ["z"]
  hue = "red"
  lifecycle {
    ignore_changes = [logs_enabled]
  }

  cpu_options {
    cores = 2
  }
}
output "o" { value = acme_thing.x.logs_enabled }
`},
		"a dynamic block keeps its iterator": {
			`"block_types":{"registry":{"nesting_mode":"list","block":{"attributes":{"url":STRING}}}}`,
			`"block_types":{"registries":{"nesting_mode":"list","block":{"attributes":{"url":STRING}}}}`,
			"provider \"acme\" {\n\tdynamic \"registry\" {\n\t\tfor_each = var.all\n\t\tcontent { url = registry.value }\n\t}\n}\n",
			"provider \"acme\" {\n\tdynamic \"registries\" {\n\t\tfor_each = var.all\n\t\titerator = registry\n\t\tcontent { url = registry.value }\n\t}\n}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world{main: c.main, was: c.was, now: c.now}
			equal(t, c.want, w.after(t, w.mender(t).Edits()))
		})
	}
}
