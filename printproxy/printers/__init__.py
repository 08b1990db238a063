"""What is known of a printer, and of its language. Nothing here touches a socket."""
