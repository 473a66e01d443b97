"""What claudefs must do against a running client.

A check takes the `Bench`, and raises `Failure` or returns; a string that it returns is printed
beside the verdict. The checks of one version share a client, so each uses texts of its own.
"""
