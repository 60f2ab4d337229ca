"""Plain modules: nets for flat pictures, and the layers around them."""
