terraform {
  required_providers {
    archive = {
      source = "hashicorp/archive"
    }
    null = {
      source = "hashicorp/null"
    }
    random = {
      source = "hashicorp/random"
    }
  }
}

data "archive_file" "bundle" {
  type        = "zip"
  source_dir  = "src"
  output_path = "out/bundle.zip"
  excludes    = ["notes.txt"]
}

resource "random_pet" "release" {}

resource "null_resource" "upload" {
  triggers = { name = random_pet.release.id }
}
