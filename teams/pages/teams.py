from django.urls import path

from teams.pages import team_editor, team_overview, team_setup, team_versions

# The dash keeps "new" and "import" free as names of teams.
urlpatterns = [
    path("teams", team_overview.list_teams, name="teams"),
    path("teams/-/new", team_setup.new_team, name="team-new"),
    path("teams/-/import", team_setup.import_team, name="team-import"),
    path("teams/<name>", team_overview.show_team, name="team"),
    path("teams/<name>/export.<extension>", team_overview.export_team, name="team-export"),
    path("teams/<name>/delete", team_overview.remove_team, name="team-delete"),
    path("teams/<name>/provider", team_setup.move_team, name="team-move"),
    path("teams/<name>/agent", team_editor.edit_agent, name="team-agent"),
    path("teams/<name>/agent/remove", team_editor.remove_agent, name="team-agent-remove"),
    path("teams/<name>/settings/<tab>", team_editor.edit_settings, name="team-settings"),
    path("teams/<name>/versions", team_versions.show_versions, name="team-versions"),
    path("teams/<name>/versions/<int:number>", team_versions.show_versions, name="team-versions"),
    path("teams/<name>/versions/<int:number>/export.<extension>", team_overview.export_team, name="team-export"),
    path("teams/<name>/versions/<int:number>/restore", team_versions.restore_version, name="team-restore"),
]
