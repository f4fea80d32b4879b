"""VirtualHome tidying: carry named items to named furniture in an apartment full of look-alikes."""
