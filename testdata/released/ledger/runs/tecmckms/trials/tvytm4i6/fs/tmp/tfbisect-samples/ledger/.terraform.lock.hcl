provider "registry.terraform.io/example/acme" {
  version = "1.0.0"
}
