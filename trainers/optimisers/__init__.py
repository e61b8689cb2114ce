"""What proposes networks, and what it is paid for them."""
