"""A scripted expert that derives its ways from the true geometry. It makes demonstrations; it is not the product."""
