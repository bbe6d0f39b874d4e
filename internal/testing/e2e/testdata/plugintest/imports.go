// Package plugintest keeps in its go.mod what the tests that reduce writes need.
package plugintest

import (
	_ "github.com/hashicorp/terraform-plugin-testing/config"
	_ "github.com/hashicorp/terraform-plugin-testing/helper/acctest"
	_ "github.com/hashicorp/terraform-plugin-testing/helper/resource"
	_ "github.com/hashicorp/terraform-plugin-testing/plancheck"
)
