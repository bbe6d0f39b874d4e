variable "revision" {
  default = "one"
}

resource "terraform_data" "settings" {
  input = var.revision
}

module "names" {
  source     = "./names"
  depends_on = [terraform_data.settings]
}

locals {
  seed = module.names.seed
}

module "app" {
  source = "./app"
  seed   = local.seed
}

resource "random_id" "direct" {
  byte_length = 2
  keepers     = { revision = var.revision }
}
