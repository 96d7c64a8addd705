"""`mil predict --screen`: a plainly harmless message leaves the encoder after its first layers."""
