from django.urls import path, re_path

from evals.pages import cases, policies, report, sets, start

urlpatterns = [
    path("evals", sets.set_list, name="eval-sets"),
    path("evals/sets/new", sets.new_set, name="eval-set-new"),
    path("evals/sets/<int:key>", sets.set_results, name="eval-set"),
    path("evals/sets/<int:key>/cases", cases.case_list, name="eval-cases"),
    path("evals/sets/<int:key>/case", cases.edit_case, name="eval-case"),
    path("evals/sets/<int:key>/case/delete", cases.delete_case, name="eval-case-delete"),
    path("evals/sets/<int:key>/versions", sets.set_versions, name="eval-set-versions"),
    path("evals/sets/<int:key>/settings", sets.set_settings, name="eval-set-settings"),
    path("evals/sets/<int:key>/import", sets.import_version, name="eval-set-import"),
    path("evals/sets/<int:key>/delete", sets.delete_set, name="eval-set-delete"),
    path("evals/sets/<int:key>/run", start.start_gate, name="gate-start"),
    re_path(r"^evals/sets/(?P<key>\d+)/export\.(?P<file_format>json|jsonl|yaml|csv)$", sets.export, name="eval-export"),
    path("evals/add", cases.add_run, name="eval-add-run"),
    path("evals/gates", report.gate_list, name="gates"),
    path("evals/gates/<slug:gate_id>", report.gate_page, name="gate"),
    path("evals/gates/<slug:gate_id>/samples/<int:position>", report.sample_page, name="gate-sample"),
    path("evals/gates/<slug:gate_id>/cancel", report.cancel, name="gate-cancel"),
    path("evals/gates/<slug:gate_id>/pin", report.pin, name="gate-pin"),
    path("evals/gates/<slug:gate_id>/rescore", start.rescore_gate, name="gate-rescore"),
    re_path(r"^evals/gates/(?P<gate_id>\w+)/(?P<file_format>json|markdown|junit)$", report.download, name="gate-file"),
    path("evals/policies", policies.policy_list, name="policies"),
    path("evals/policies/new", policies.edit_policy, name="policy-new"),
    path("evals/policies/<int:key>", policies.edit_policy, name="policy"),
    path("evals/policies/<int:key>/delete", policies.delete_policy, name="policy-delete"),
]
