/**:
  ros__parameters:
    context: [slope]
