terraform {
  required_providers {
    acme = { source = "example/acme" }
  }
}

variable "name" {}

resource "acme_thing" "x" {
  name = var.name
}
