"""Cost-effectiveness: from draws of benefits and costs to a decision, and to the value of knowing more."""
