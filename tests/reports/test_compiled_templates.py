import sys

from jinja2 import DictLoader, Environment

from autograder.reports.compiled_templates import CompiledTemplates


def test_a_template_is_compiled_again_when_it_or_its_options_change(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)

    def render(template, **options):
        (source := tmp_path / "templating.py").write_text(str(options))
        kept = CompiledTemplates(str(source))
        pages = Environment(loader=DictLoader({"page": template}), bytecode_cache=kept, **options)
        return pages.get_template("page").render(x="<")

    assert render("{{ x }}") == "<"  # with nowhere to keep it
    (tmp_path / "__pycache__").mkdir()
    assert render("{{ x }}") == "<"
    assert len(list((tmp_path / "__pycache__").iterdir())) == 1
    assert render("{{ x }}", autoescape=True) == "&lt;"
    assert render("{{ x }}!", autoescape=True) == "&lt;!"
