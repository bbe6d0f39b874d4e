data "local_file" "seed" {
  filename = "${path.module}/main.tf"
}

output "seed" {
  value = data.local_file.seed.content_md5
}
