"""One module a command, named after it, with a Typer `app`. Import anything heavy inside the function."""
