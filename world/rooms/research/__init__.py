"""The kits that build dossiers and judge ideas."""
