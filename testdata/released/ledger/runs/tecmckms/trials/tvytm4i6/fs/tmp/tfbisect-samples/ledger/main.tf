terraform {
  required_providers {
    acme = { source = "example/acme" }
  }
}
resource "acme_thing" "x" {
  name  = "x"
  value = "v"
}
resource "acme_thing" "y" {
  name = "y-${acme_thing.x.id}"
}
