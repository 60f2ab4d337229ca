"""What people look at: overlays, tables and pages."""
