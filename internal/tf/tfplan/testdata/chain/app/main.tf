variable "seed" {}

resource "random_password" "db" {
  length  = 12
  keepers = { seed = var.seed }
}
