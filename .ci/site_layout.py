"""An MkDocs hook that lays out the site as the repository is, so that a relative link works alike in both."""

from pathlib import Path

from mkdocs.structure.files import File, Files

# What the pages may link to. A link to any other file fails the build.
PUBLISHED = ("*.md", "LICENSE", "CITATION.cff", "docs/**/*", "config/*", "results/reference/**/*")


def on_files(files, config):
    """Keep the theme's files, and take the rest from the repository's root instead of from docs/."""
    root = Path(config.config_file_path).parent
    site = Files([file for file in files if file.src_dir != config.docs_dir])
    for pattern in PUBLISHED:
        for path in sorted(filter(Path.is_file, root.glob(pattern))):
            name = path.relative_to(root).as_posix()
            site.append(File(name, str(root), config.site_dir, config.use_directory_urls))
    return site
