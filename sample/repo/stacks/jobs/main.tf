terraform {
  required_providers {
    archive = {
      source = "hashicorp/archive"
    }
  }
}

module "bundle" {
  source = "../../modules/bundle"
}

resource "terraform_data" "schedule" {
  input = "daily"
}
