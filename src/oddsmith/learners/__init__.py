"""The learners that `fit` compares, the components that they give, and the choice among them."""
