"""What happens in a tick: forces, contacts, scores and sensors."""
