terraform {
  required_providers {
    archive = {
      source = "hashicorp/archive"
    }
    random = {
      source = "hashicorp/random"
    }
  }
}

module "bundle" {
  source = "../../modules/bundle"
}

resource "random_pet" "site" {}
