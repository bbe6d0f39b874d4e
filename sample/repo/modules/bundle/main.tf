data "archive_file" "this" {
  type        = "zip"
  source_dir  = "${path.root}/src"
  output_path = "${path.root}/out/bundle.zip"
  excludes    = ["notes.txt"]
}
